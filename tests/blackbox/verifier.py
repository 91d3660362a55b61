"""A second verifier, which follows the manual. Its functions are the sections of verifier.md."""

import base64
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_public_key

PAYLOAD_TYPE = "application/vnd.in-toto+json"
MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


class RefusedError(Exception):
    pass


def require(condition, why):
    if not condition:
        raise RefusedError(why)


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def key_id(pem):
    return sha256(load_pem_public_key(pem).public_bytes_raw())


def parse(data):
    def no_repeats(pairs):
        require(len(dict(pairs)) == len(pairs), "a key is repeated")
        return dict(pairs)

    return json.loads(data, object_pairs_hook=no_repeats)


def spelled(value):
    return json.dumps(value, indent=2, sort_keys=True).encode() + b"\n"


def signed_bytes(payload):
    return b"DSSEv1 %d %s %d %s" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def envelope_of(payload, signature, pem):
    signed = {"keyid": key_id(pem), "sig": base64.b64encode(signature).decode()}
    encoded = base64.b64encode(payload).decode()
    return spelled({"payload": encoded, "payloadType": PAYLOAD_TYPE, "signatures": [signed]})


def payload_of(envelope):
    return base64.b64decode(parse(envelope)["payload"])


def read_files(folder):
    files = {}
    for parent, folders, names in os.walk(folder):
        for path in (Path(parent) / name for name in folders + names):
            require(not path.is_symlink() and (path.is_file() or path.is_dir()), "not a plain file")
            if path.is_file():
                files[str(path.relative_to(folder))] = path.read_bytes()
    return files


def open_envelope(envelope, kind, pem):
    """Returns the predicate, and the subjects by name."""
    payload = payload_of(envelope)
    signature = base64.b64decode(parse(envelope)["signatures"][0]["sig"])
    load_pem_public_key(pem).verify(signature, signed_bytes(payload))
    require(envelope == envelope_of(payload, signature, pem), "the envelope is respelled")
    statement = parse(payload)
    require(statement["_type"] == "https://in-toto.io/Statement/v1", "not a statement")
    require(statement["predicateType"] == f"urn:qualify:{kind}:v1", "another kind of statement")
    subjects = {
        one["name"]: one["annotations"] | {"sha256": one["digest"]["sha256"]}
        for one in statement["subject"]
    }
    require(len(subjects) == len(statement["subject"]), "a subject is repeated")
    return statement["predicate"], subjects


def check_plan(files):
    """Returns the format."""
    predicate, subjects = open_envelope(files["plan.dsse.json"], "plan", files["key.pub"])
    require(predicate["format"] in (1, 2), "a later format")
    require(subjects["plan.json"]["sha256"] == sha256(files["plan.json"]), "another plan")
    return predicate["format"]


def check_ledger(files, sealed):
    """Returns the names that it withholds."""
    if "ledger.json" not in files:
        return set()
    ledger = parse(files["ledger.json"])
    for entry in ledger["withheld"]:
        require(sealed[entry["name"]]["sha256"] == entry["sha256"], "the ledger is wrong")
    for entry in ledger["manifest"]:
        require(sha256(files[entry["name"]]) == entry["sha256"], "the manifest is wrong")
    return {entry["name"] for entry in ledger["withheld"]}


def check_seal(files):
    """Returns the last seal's name."""
    number = 0
    while f"seals/{number + 1}.dsse.json" in files:
        number += 1
    name = f"seals/{number}.dsse.json"
    predicate, sealed = open_envelope(files[name], "seal", files["key.pub"])
    require(predicate["number"] == number and predicate["final"], "no final seal")
    withheld = check_ledger(files, sealed)
    for file, subject in sealed.items():
        if file in files:
            require(sha256(files[file]) == subject["sha256"], f"{file} was changed")
        else:
            excused = file.startswith("private/") or file in withheld
            require(subject["withholdable"] and excused, f"{file} is missing")
    for file in files.keys() - sealed.keys() - {name, "ledger.json"}:
        require(file.startswith("attestations/"), f"{file} was added")
    return name


def lines_of(name, data):
    if name.endswith(".zst"):
        data = subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout
    return data.split(b"\n")[:-1]


def check_journal(files):
    """Returns the records."""
    previous, records = sha256(files["plan.json"]), []
    for line in lines_of("journal.jsonl", files["journal.jsonl"]):
        records.append(parse(line))
        require(records[-1]["previous"] == previous, "the chain is broken")
        previous = sha256(line)
    # Of the records that name one file, the last stands.
    named = {one["file"]["name"]: one["file"]["sha256"] for one in records if "file" in one}
    for name, digest in named.items():
        require(sha256(files[name]) == digest, f"{name} is not the one recorded")
    return records


def check_receipts(files, records):
    """Returns the number of observations by step and profile, where none is withheld."""
    plan, counts = parse(files["plan.json"]), {}
    for record in (one for one in records if one["type"] == "receipt"):
        receipt = parse(files[record["file"]["name"]])
        step, profile = receipt["step"], receipt["profile"]
        require(receipt["plan_sha256"] == sha256(files["plan.json"]), "another plan's receipt")
        digests = {plan["harness"]["executable"]["sha256"]} | {
            parse(files[one["file"]["name"]])["digest"]
            for one in records
            if one["type"] == "identity" and one["profile"] == profile
        }
        require(receipt["identity_digest"] in digests, "another identity's receipt")
        if all(segment["name"] in files for segment in receipt["segments"]):
            counts[step, profile] = 0
            for segment in receipt["segments"]:
                data = files[segment["name"]]
                require(sha256(data) == segment["sha256"], "another segment")
                counts[step, profile] += len(lines_of(segment["name"], data))
            require(counts[step, profile] == receipt["observation_count"], "a wrong count")
    return counts


def check_grades(files, records):
    receipts = [parse(files[one["file"]["name"]]) for one in records if one["type"] == "receipt"]
    counts = {(one["step"], one["profile"]): one["observation_count"] for one in receipts}
    tallies = {}
    for (step, profile), count in counts.items():
        names = sorted(name for name in files if name.startswith(f"grades/{step}/{profile}/"))
        lines = [parse(line) for name in names for line in lines_of(name, files[name])]
        if not lines:
            continue
        require(lines[-1]["type"] == "outcome", "the grades have no outcome")
        attempts = [line for line in lines if line["type"] == "attempt"]
        cited = {number for one in attempts for number in one["observations"]}
        require(len(cited) <= count, "the grades cite more observations than there are")
        counted = [one["passed"] for one in attempts if one["counted"]]
        tallies[step, profile] = len(counted), sum(counted)
    verdict = parse(files["grades/verdict.json"])
    if "decision.json" in files:
        decision = parse(files["decision.json"])
        require(decision["decision"] == verdict["decision"], "the grades have another verdict")
        for one in decision["steps"]:
            stated = one["attempts"], one["passes"]
            tally = tallies.get((one["step"], one["profile"]), stated)
            require(tally == stated, "the grades have other counts than the decision")


def check_sign_offs(files, seal):
    """Returns the key id and the predicate of each."""
    found = []
    for name in (one for one in files if one.startswith("attestations/")):
        pem = parse(payload_of(files[name]))["predicate"]["public_key"].encode()
        predicate, subjects = open_envelope(files[name], "sign-off", pem)
        kind = "approval" if predicate["disposition"] == "approve" else "review"
        expected = rf"attestations/{kind}-{sha256(files[name])[:16]}\.dsse\.json"
        require(re.fullmatch(expected, name), f"{name} was renamed")
        require(seal in subjects, f"{name} is for another seal")
        for file, subject in subjects.items():
            require(sha256(files[file]) == subject["sha256"], f"{name} names another {file}")
        found.append((key_id(pem), predicate))
    return found


def verify(folder, trusted_pem):
    """Returns the counts of observations and the sign-offs, or raises RefusedError."""
    try:
        files = read_files(folder)
        require(key_id(files["key.pub"]) == key_id(trusted_pem), "another signer")
        bundle_format = check_plan(files)
        seal = check_seal(files)
        records = check_journal(files)
        counts = check_receipts(files, records)
        if bundle_format == 2:
            check_grades(files, records)
        return counts, check_sign_offs(files, seal)
    except (InvalidSignature, UnsupportedAlgorithm, *MALFORMED) as error:
        raise RefusedError(repr(error)) from error
