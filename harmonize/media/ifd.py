"""Image file directories (IFDs): the tag tables of TIFF files, EXIF blocks and MPF indexes.

libvips neither reads nor writes EXIF in a TIFF, and re-serializing an EXIF block moves its maker
note, which invalidates the note's internal offsets. Field values are therefore editable in place.
"""

import mmap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Buffer = bytes | bytearray | memoryview | mmap.mmap

BYTE, SHORT, LONG, RATIONAL, UNDEFINED, LONG8 = 1, 3, 4, 5, 7, 16
EXIF_DIRECTORY, GPS_DIRECTORY, INTEROP_DIRECTORY = 34665, 34853, 40965
_DTYPES = {
    **dict.fromkeys((BYTE, 2, UNDEFINED), "u1"),
    **dict.fromkeys((LONG, RATIONAL, 13), "u4"),
    **dict.fromkeys((9, 10), "i4"),
    **dict.fromkeys((LONG8, 18), "u8"),
    **{SHORT: "u2", 6: "i1", 8: "i2", 11: "f4", 12: "f8", 17: "i8"},
}
_RATIONAL_TYPES = (RATIONAL, 10)  # two integers per value


class Field(NamedTuple):
    field_type: int
    values: NDArray[Any]  # a view, if parsed from a writable memoryview


@dataclass
class Directory:
    fields: dict[int, Field] = field(default_factory=dict)
    children: dict[int, "Directory"] = field(default_factory=dict)
    link: NDArray[Any] = field(default_factory=lambda: np.zeros(1, int))  # offset of the next IFD
    offset: int = 0

    def get_int(self, tag: int, default: int = 0) -> int:
        """Return the first value of `tag`, or `default` if it is absent."""
        return int(self.fields[tag].values[0]) if tag in self.fields else default

    def get_bytes(self, tag: int) -> bytes:
        return self.fields[tag].values.tobytes() if tag in self.fields else b""

    def get_floats(self, tag: int, default: Sequence[float]) -> list[float]:
        """Return the values of `tag`, or `default` if it is absent or has a different length."""
        values = self.fields[tag].values.astype(float) if tag in self.fields else np.empty(0)
        if len(values) and self.fields[tag].field_type in _RATIONAL_TYPES:
            values = values[::2] / values[1::2].clip(1)
        return list(values.tolist() if len(values) == len(default) else default)

    def set_field(self, tag: int, field_type: int, values: ArrayLike | bytes) -> None:
        numbers = np.frombuffer(values, np.uint8) if isinstance(values, bytes) else values
        self.fields[tag] = Field(field_type, np.asarray(numbers, _DTYPES[field_type]).ravel())


def read_directories(data: Buffer) -> Iterator[Directory]:
    """Yield the IFD chain of TIFF-structured `data`. Raises ValueError at an invalid IFD."""
    reader = _IFDReader(data)
    offset, visited = reader.read_word(reader.word_size), set()
    while offset and offset not in visited:
        visited.add(offset)
        directory = reader.read_directory(offset, (EXIF_DIRECTORY, GPS_DIRECTORY))
        yield directory
        offset = int(directory.link[0])


def isolate_directory(data: memoryview, offset: int) -> Directory:
    """Make the IFD at `offset` the only one of `data`, and return it with writable fields."""
    reader = _IFDReader(data)
    reader.read_array(reader.word_size, f"u{reader.word_size}")[0] = offset
    directory = reader.read_directory(offset, ())
    directory.link[0] = 0
    return directory


class _IFDReader:
    def __init__(self, data: Buffer) -> None:
        if bytes(data[:2]) not in (b"II", b"MM"):
            raise ValueError("no byte order mark")
        self.data = data
        self.byte_order = "<" if data[:2] == b"II" else ">"
        self.bigtiff = self.read_array(2, "u2")[0] == 43
        self.word_size = 8 if self.bigtiff else 4

    def read_array(self, offset: int, dtype: str, count: int = 1) -> NDArray[Any]:
        end = offset + count * int(dtype[1])
        if end > len(self.data):
            raise ValueError("a value ends past the end of the data")
        return np.frombuffer(self.data[offset:end], self.byte_order + dtype)

    def read_word(self, offset: int) -> int:
        return int(self.read_array(offset, f"u{self.word_size}")[0])

    def read_directory(self, offset: int, child_tags: tuple[int, ...]) -> Directory:
        entry_count = self.read_array(offset, "u8" if self.bigtiff else "u2")
        word_dtype = f"{self.byte_order}u{self.word_size}"
        layout = np.dtype(f"{self.byte_order}u2, {self.byte_order}u2, {word_dtype}, {word_dtype}")
        start = offset + entry_count.nbytes
        table = self.read_array(start, "u1", int(entry_count[0]) * layout.itemsize)
        link = self.read_array(start + table.nbytes, word_dtype[1:])
        directory = Directory(link=link, offset=offset)
        for index, (tag, field_type, count, pointer) in enumerate(table.view(layout).tolist()):
            if field_type not in _DTYPES or count == 0:
                continue
            # Editors often leave a tag with an invalid offset. Skip only that tag.
            with suppress(ValueError):
                count *= 2 if field_type in _RATIONAL_TYPES else 1
                if count * int(_DTYPES[field_type][1]) <= self.word_size:  # stored inline
                    pointer = start + (index + 1) * layout.itemsize - self.word_size
                values = self.read_array(pointer, _DTYPES[field_type], count)
                if tag in child_tags:
                    nested_tags = (INTEROP_DIRECTORY,) if tag == EXIF_DIRECTORY else ()
                    directory.children[tag] = self.read_directory(int(values[0]), nested_tags)
                else:
                    directory.fields[tag] = Field(field_type, values)
        return directory


def pack_header(ifd_offset: int, bigtiff: bool = False) -> bytes:
    prefix, size = (b"II+\0\x08\0\0\0", 8) if bigtiff else (b"II*\0", 4)
    return prefix + _pack_uint(ifd_offset, size)


def pack_directory(
    directory: Directory, offset: int, next_ifd: int = 0, bigtiff: bool = False
) -> bytes:
    """Pack `directory` with its values and children, little-endian, for the even file `offset`."""
    word_size, count_size, pointer_type = (8, 8, LONG8) if bigtiff else (4, 2, LONG)
    tags = sorted([*directory.fields, *directory.children])
    table, heap = _pack_uint(len(tags), count_size), b""
    heap_start = offset + count_size + len(tags) * (4 + 2 * word_size) + word_size
    for tag in tags:
        heap_end = heap_start + len(heap)
        if tag in directory.children:
            field_type, count, value = pointer_type, 1, _pack_uint(heap_end, word_size)
            heap += pack_directory(directory.children[tag], heap_end, bigtiff=bigtiff)
        else:
            field_type, values = directory.fields[tag]
            count = len(values) // (2 if field_type in _RATIONAL_TYPES else 1)
            value = values.astype("<" + _DTYPES[field_type]).tobytes()
            if len(value) > word_size:
                heap += value + bytes(len(value) % 2)
                value = _pack_uint(heap_end, word_size)
        table += _pack_uint(tag, 2) + _pack_uint(field_type, 2) + _pack_uint(count, word_size)
        table += value.ljust(word_size, b"\0")
    return table + _pack_uint(next_ifd, word_size) + heap


def pack_tiff(directory: Directory, next_ifd: int = 0) -> bytes:
    """Pack a complete TIFF structure that contains only `directory`, such as an EXIF block."""
    return pack_header(8) + pack_directory(directory, 8, next_ifd)


def _pack_uint(number: int, size: int) -> bytes:
    return number.to_bytes(size, "little")
