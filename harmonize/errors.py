"""The exception for invalid input, and one-line messages for other exceptions."""

EXTRAS = {
    "analysis": ("matplotlib", "maxflow", "openpyxl", "pandas", "scipy", "sklearn"),
    "attention": ("segmentation_models_pytorch", "timm", "torchvision"),
    "heic": ("pillow_heif",),
    "video": ("av",),
    "web": ("starlette", "uvicorn"),
}
"""The modules that each extra installs."""


class HarmonizeError(ValueError):
    """Invalid input. The message is one line: the file or setting, the cause, and the fix."""


def describe_missing_extra(error: Exception) -> str | None:
    """The install command, if `error` is the failed import of a module of an extra."""
    module = (error.name or "").split(".")[0] if isinstance(error, ModuleNotFoundError) else None
    for extra, modules in EXTRAS.items():
        if module in modules:
            return f"this needs the {extra} extra. In the checkout, run: pip install '.[{extra}]'"
    return None


def format_error(error: Exception, subject: object) -> str:
    """A one-line message that starts with `subject`, for any exception, even MemoryError."""
    cause = str(error) if isinstance(error, HarmonizeError) else f"{type(error).__name__}: {error}"
    cause = " ".join((describe_missing_extra(error) or cause).splitlines())
    return cause if cause.startswith(f"{subject}:") else f"{subject}: {cause}"
