"""Seeded mutations of a file, and a check that a reader refuses them only with a clear message."""

import copy
import hashlib
import io
import json
import random
import zipfile

import numpy as np

from neural_cortex.golden.errors import InputError

TOKENS = [
    b"-1",
    b"1e999",
    b"null",
    b"true",
    b"[]",
    b"{}",
    b'"x"',
    b"9" * 5000,
    b"[" * 3000,
    b"\xff",
    b"\0",
    b"1.5",
]
VALUES = [
    0,
    1,
    -1,
    4096,
    2**31,
    2**63 - 1,
    10**30,
    1.5,
    float("nan"),
    float("inf"),
    True,
    "",
    "x",
    [],
    {},
    [[]],
]


def mutations(data, count):
    chance = random.Random(0)
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(changed) + 1)
            insert = chance.choice(
                [b"", chance.randbytes(1), chance.choice(TOKENS), data[at // 2 : at // 2 + 9]]
            )
            changed[at : at + chance.choice([0, 1, 1, 2, 8])] = insert
        yield bytes(changed)


def alterations(tree, count):
    """Nested tables and lists with one value changed or gone. Unlike most `mutations`, these still parse."""
    chance = random.Random(0)
    for _ in range(count):
        parent = changed = copy.deepcopy(tree)
        while True:
            key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            value = parent[key]
            if not (isinstance(value, dict | list) and value and chance.random() < 0.9):
                break
            parent = value
        near = [value - 1, value + 1, 2 * value] if type(value) in (int, float) else [[value, value]]
        if chance.random() < 0.1:
            del parent[key]
        else:
            parent[key] = chance.choice([*near, *VALUES])
        yield changed


def altered_states(path, count):
    """Well-formed states, `count` with a change in the header and a third as many with one in an array."""
    whole = members_of(path)
    for header in alterations(json.loads(whole["header.json"]), count):
        yield repacked(whole | {"header.json": json.dumps(header)})
    chance = random.Random(0)
    for name in chance.choices([name for name in whole if name.endswith(".npy")], k=count // 3):
        array = np.load(io.BytesIO(whole[name]))
        spoilt = array.astype(np.int64)
        if array.size:
            spoilt.flat[chance.randrange(array.size)] = chance.choice([-2, -1, 0, 1, 7, 2**31, 2**63 - 1])
        forms = [array[:-1], array[::-1], array[None], array / 2, array.astype("u8"), array.astype("i1")]
        yield repacked(whole | {name: npy(chance.choice([spoilt] * len(forms) + forms))})


def refusals(read, path, files):
    """How many files are refused. Anything but a one-line `InputError` that names the file fails."""
    refused = 0
    for data in files:
        path.write_bytes(data)
        try:
            read(path)
        except InputError as error:
            assert path.name in str(error) and "\n" not in str(error)
            refused += 1
    return refused


def npy(array, **options):
    buffer = io.BytesIO()
    np.save(buffer, array, **options)
    return buffer.getvalue()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(members):
    """A state file with these members and a right checksum."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(64)
        for name, data in members.items():
            archive.writestr(name, data)
    body = buffer.getvalue()[:-64]
    return body + hashlib.sha256(body).hexdigest().encode()
