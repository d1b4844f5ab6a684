"""Garment kinds: their names, their slots in an outfit, and their weights."""

import re
from functools import lru_cache

_SLOTS = {
    "": (1.0, ""),
    "dress": (1.0, "costume suit gown romper jumpsuit overalls bodysuit"),
    "top": (
        0.75,
        "shirt tshirt tee blouse sweater sweatshirt jumper hoodie pullover longsleeve polo vest",
    ),
    "outerwear": (0.75, "outwear coat jacket blazer cardigan cape parka"),
    "bottom": (0.75, "pants trousers jeans skirt shorts leggings chinos"),
    "shoes": (0.5, "footwear boots sandals sneakers trainers heels pumps flats loafers wedges"),
    "bag": (0.5, "handbag purse clutch backpack tote wallet"),
    "hosiery": (0.25, "socks stockings tights"),
    "accessory": (
        0.25,
        "belt hat cap scarf scarves tie gloves glasses sunglasses watch jewelry "
        "jewellery bracelet necklace ring earrings",
    ),
}
"""The paper's weight w and the kinds of each slot. Slot '' is a whole image or an unknown kind."""
_CONFLICTING_SLOTS = {"dress": {"top", "bottom"}, "top": {"dress"}, "bottom": {"dress"}}
_NON_GARMENT_SINGULARS = ("short", "flat", "tight", "glass")
NON_GARMENT_LABELS = frozenset({"skin", "hair", "background"})  # output by clothing parsers


def stem_kind(kind: str) -> str:
    """Map spelling variants such as "T-Shirts" and "tshirt" to one key."""
    return re.sub(r"[\W_]|(?<=ss|ch)es$|(?<!s)s$", "", re.sub("(?<=r)ies$", "y", kind.casefold()))


_SLOT_BY_STEM = {
    stem_kind(word): slot for slot, (_, words) in _SLOTS.items() for word in (slot, *words.split())
}


@lru_cache(maxsize=4096)
def find_kind(text: str) -> str:
    """The last garment kind in `text`, such as "boots" in "dress/ankle_boots_2", or ""."""
    words = re.findall(r"(?:t[-_ ](?=shirt))?[^\W\d_]+", text.casefold())
    kinds = (word for word in reversed(words) if _SLOT_BY_STEM.get(stem_kind(word)))
    return next((kind for kind in kinds if kind not in _NON_GARMENT_SINGULARS), "")


def get_slot(kind: str) -> str:
    return _SLOT_BY_STEM[stem_kind(find_kind(kind))]


def get_occupied_slots(kind: str) -> set[str]:
    slot = get_slot(kind)
    return {slot, *_CONFLICTING_SLOTS.get(slot, ())} - {"", "accessory"}


def get_default_weight(kind: str) -> float:
    return _SLOTS[get_slot(kind)][0]
