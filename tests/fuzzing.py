"""Seeded mutations of a file, and a check that a reader refuses them only with a clear message."""

import hashlib
import io
import random
import zipfile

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


def repacked(members):
    """A state file with these members and a right checksum."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(64)
        for name, data in members.items():
            archive.writestr(name, data)
    body = buffer.getvalue()[:-64]
    return body + hashlib.sha256(body).hexdigest().encode()
