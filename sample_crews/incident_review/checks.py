import re


def has_severity(output):
    if re.search(r"SEV[123]", output.raw):
        return True, output.raw
    return False, "Give a severity, SEV1 or SEV3."


def is_severe(diagnosis):
    return "SEV1" in diagnosis.raw
