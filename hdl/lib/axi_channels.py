"""The five channels that AXI4 and AXI4-Lite share."""

from amaranth.lib.wiring import In, Member, Out

CHANNELS = ("aw", "w", "b", "ar", "r")
_RESPONSES = ("b", "r")


def channel_members(**channels: dict[str, int]) -> dict[str, Member]:
    """Each channel's fields, given by their widths, and its handshake, as the manager sees them."""
    members: dict[str, Member] = {}
    for channel, widths in channels.items():
        forward, backward = (In, Out) if channel in _RESPONSES else (Out, In)
        members |= {channel + name: forward(width) for name, width in {**widths, "valid": 1}.items()}
        members[f"{channel}ready"] = backward(1)
    return members
