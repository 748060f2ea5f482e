"""What an image design has learned, which is the contents of its hierarchy."""

from ..hierarchy import contents as hierarchy_contents
from .config import ImageConfig


def meaning(config: ImageConfig) -> dict[str, object]:
    extractor = {"[images] preset =": config.preset, "[images] side =": config.side}
    return extractor | hierarchy_contents.meaning(config)
