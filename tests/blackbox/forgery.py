"""Ways to alter a bundle, held as a dict of its files, and to cover the traces."""

import base64
import contextlib
import json

from cryptography.hazmat.primitives import serialization
from verifier import envelope_of, payload_of, sha256, signed_bytes, spelled

SEAL = "seals/1.dsse.json"


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def records(random, files):
    """A file, most often one of records, and its lines."""
    names = [name for name in sorted(files) if files[name].count(b"\n") > 1]
    name = random.choices(names, [8 if name.endswith(".jsonl") else 1 for name in names])[0]
    return name, files[name].splitlines(keepends=True)


def change_byte(random, files, _):
    name = random.choice([name for name in sorted(files) if files[name]])
    data = bytearray(files[name])
    data[random.randrange(len(data))] ^= 1 << random.randrange(7)
    files[name] = bytes(data)


def change_digit(random, files, _):
    """Unlike most changed bytes, this leaves the file well formed."""
    name, _ = records(random, files)
    data = bytearray(files[name])
    at = random.choice([at for at, byte in enumerate(data) if byte in b"123456789"] or [0])
    data[at] = random.choice(b"123456789")
    files[name] = bytes(data)


def drop_record(random, files, _):
    name, lines = records(random, files)
    del lines[random.randrange(len(lines))]
    files[name] = b"".join(lines)


def swap_records(random, files, _):
    name, lines = records(random, files)
    one, other = random.sample(range(len(lines)), 2)
    lines[one], lines[other] = lines[other], lines[one]
    files[name] = b"".join(lines)


def repeat_record(random, files, _):
    name, lines = records(random, files)
    lines.insert(random.randrange(len(lines) + 1), random.choice(lines))
    files[name] = b"".join(lines)


def splice_records(random, files, donor):
    name, lines = records(random, {name: files[name] for name in files if name in donor})
    start = random.randrange(len(lines))
    end = random.choice([start + 1, None])
    lines[start:end] = donor[name].splitlines(keepends=True)[start:end]
    files[name] = b"".join(lines)


def truncate_file(random, files, _):
    name, _ = records(random, files)
    files[name] = files[name][: random.randrange(len(files[name]))]


def drop_file(random, files, _):
    """Private files, and the latest sign-off, may be left out of any copy."""
    del files[random.choice([n for n in sorted(files) if not n.startswith(("private/", "att"))])]


def swap_files(random, files, _):
    one, other = random.sample(sorted(files), 2)
    files[one], files[other] = files[other], files[one]


def repeat_file(random, files, _):
    name = random.choice(sorted(files))
    beside = [f"{name}.1", f"{name}.partial", name.replace("1", "2"), "ledger.json"]
    files[random.choice(beside)] = files[name]


def splice_files(random, files, donor):
    part = random.choice(sorted(donor))
    part = random.choice([part, part.split("/")[0]])
    files.update({name: data for name, data in donor.items() if name.startswith(part)})


MUTATIONS = [
    change_byte,
    change_digit,
    drop_record,
    swap_records,
    repeat_record,
    splice_records,
    truncate_file,
    drop_file,
    swap_files,
    repeat_file,
    splice_files,
]

# What cannot be read cannot be repaired, and is left as it is.
UNREADABLE = (LookupError, TypeError, ValueError)


def repair_chain(files):
    """Brings every unsigned digest and count into line with the files."""
    plan = sha256(files.get("plan.json", b""))
    for name in [name for name in files if name.startswith("receipts/")]:
        with contextlib.suppress(*UNREADABLE):
            receipt = json.loads(files[name])
            stored = [files[one["name"]] for one in receipt["segments"]]
            for segment, data in zip(receipt["segments"], stored, strict=True):
                segment["sha256"] = sha256(data)
            count = sum(data.count(b"\n") for data in stored)
            files[name] = spelled(receipt | {"plan_sha256": plan, "observation_count": count})
    with contextlib.suppress(*UNREADABLE):
        previous, lines = plan, []
        for record in map(json.loads, files["journal.jsonl"].splitlines()):
            if "file" in record:
                record["file"]["sha256"] = sha256(files[record["file"]["name"]])
            compact = json.dumps(record | {"previous": previous}, separators=(",", ":"))
            lines.append(compact.encode() + b"\n")
            previous = sha256(compact.encode())
        files["journal.jsonl"] = b"".join(lines)


def restate(files, name, covered, key):
    """With no key, the statement is brought up to date under its old signature."""
    statement = json.loads(payload_of(files[name]))
    before = {one["name"]: one["annotations"]["withholdable"] for one in statement["subject"]}
    statement["subject"] = [
        {
            "annotations": {"bytes": len(files[file]), "withholdable": before.get(file, False)},
            "digest": {"sha256": sha256(files[file])},
            "name": file,
        }
        for file in sorted(covered)
    ]
    payload = json.dumps(statement, separators=(",", ":")).encode()
    old = base64.b64decode(json.loads(files[name])["signatures"][0]["sig"])
    signature = key.sign(signed_bytes(payload)) if key else old
    files[name] = envelope_of(payload, signature, files["key.pub"])


def reseal(files, key=None):
    repair_chain(files)
    if key:
        form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        files["key.pub"] = key.public_key().public_bytes(*form)
    with contextlib.suppress(*UNREADABLE):
        restate(files, "plan.dsse.json", ["plan.json"], key)
    with contextlib.suppress(*UNREADABLE):
        restate(files, SEAL, [n for n in files if n != SEAL and not n.startswith("att")], key)


def unseal(files):
    """Passes the bundle off as that of a run which was killed."""
    repair_chain(files)
    for name in [name for name in files if name.startswith(("seals/", "attestations/"))]:
        del files[name]
