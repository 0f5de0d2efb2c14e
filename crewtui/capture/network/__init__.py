"""What leaves the process other than through files: HTTP, mail, other processes, databases and sockets."""


def install() -> None:
    pass
