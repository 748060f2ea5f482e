"""The numbers in a PM command's `op` field and a result's `status` field."""

from enum import IntEnum

OP_BITS = 5
STATUS_BITS = 2


class Op(IntEnum):
    QUERY = 0
    LEARN = 1
    READ = 2
    CLEAR = 3
    WRITE_WEIGHT = 4
    WRITE_PREDICTOR = 5
    WRITE_COUNTDOWN = 6
    WRITE_COIN = 7
    WRITE_TRIAL = 8
    ENABLE = 9
    SET_LEARNING = 10
    SET_IDLE_LIMIT = 11
    SET_HOLD_LIMIT = 12
    SET_FEEDBACK = 13
    RESPOND = 14
    SET_THRESHOLD_0 = 16
    SET_THRESHOLD_1 = 17
    SET_THRESHOLD_2 = 18
    SET_THRESHOLD_3 = 19
    SET_THRESHOLD_4 = 20
    SET_THRESHOLD_5 = 21
    SET_THRESHOLD_6 = 22
    SET_THRESHOLD_7 = 23


class Status(IntEnum):
    DONE = 1
    INVALID = 2


WRITES = {
    Op.WRITE_WEIGHT: "weights",
    Op.WRITE_PREDICTOR: "predictors",
    Op.WRITE_COUNTDOWN: "countdown",
    Op.WRITE_COIN: "coin",
    Op.WRITE_TRIAL: "trial",
    Op.ENABLE: "enabled",
}
"""The part of a module's state that each write changes, named as in a result of `read`."""
