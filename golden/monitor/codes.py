"""The numbers in a monitor command's `op` field and a result's `status` field."""

from enum import IntEnum

OP_BITS = 3
STATUS_BITS = 3


class Op(IntEnum):
    WATCH = 0
    READ = 1
    RESTORE = 2
    CLEAR = 3
    SET_SENSITIVITY = 4
    SET_LEARNING = 5


class Status(IntEnum):
    NORMAL = 0
    ALARM = 1
    CALIBRATING = 2
    RESTORING = 3
    DONE = 4
    INVALID = 5
