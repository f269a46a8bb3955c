"""The numberings of cpp/dialogue/acts.hpp and cpp/rl/rollout.hpp. Sets of slots and acts are bit masks."""

from torch import Tensor

FIRST_BOOKING_SLOT, VALUE_SLOTS, MAX_TOKENS = 8, 12, 64
SEARCH_SLOTS = (1 << FIRST_BOOKING_SLOT) - 1
DONT_CARE = 1

USER_ACTS, SYSTEM_ACTS, ACTIONS = 7, 10, 6


class User:
    INFORM, CHANGE, ASK_INFO, RESERVE, CHANGE_RESERVATION, ANYTHING_ELSE, GOODBYE = range(USER_ACTS)


class System:
    START, ASK, PRESENT, NO_MATCH, NO_OTHER, PROVIDE, ASK_BOOKING, BOOKED, FULL, GOODBYE = range(SYSTEM_ACTS)


class Action:
    ASK, QUERY, PROVIDE, BOOK, GOODBYE, ASK_BOOKING = range(ACTIONS)


class Draw:
    GOAL, USER, SUBSET, ANYTHING_ELSE, SENTENCE, EXPLORE, ACTION, SLOT_ASKED, BOOKING = range(9)


class Stream:
    WEIGHTS, TRAINING, REPLAY, TEST, FINAL_TEST = range(5)


def set_of(*members: int) -> int:
    return sum(1 << member for member in members)


def is_one_of(value: Tensor, *members: int) -> Tensor:
    return (set_of(*members) >> value) & 1 != 0


def has(sets: Tensor, member: int | Tensor) -> Tensor:
    return (sets >> member) & 1 != 0


# The pair rule: the system acts that may follow each user act.
ANSWERS = (
    *[set_of(System.ASK, System.PRESENT, System.NO_MATCH)] * 2,
    set_of(System.PROVIDE),
    *[set_of(System.ASK_BOOKING, System.BOOKED, System.FULL)] * 2,
    set_of(System.PRESENT, System.NO_OTHER),
    set_of(System.GOODBYE),
)
