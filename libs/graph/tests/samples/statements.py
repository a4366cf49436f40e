"""Every kind of statement that the control-flow graph tells apart. A stored trace holds this file's hashes."""
import os

LIMIT: int


@decorate(1)
class Cart(Base):
    """A docstring."""

    def total(self, rate: float = DEFAULT, *items, **options):
        global LIMIT
        from math import floor
        (first,) = pair = items[0,], (rate + 1) * 2
        self.seen[first] = B'x', f"{pair!r} \n"  # A comment.
        if (size := len(items)) > LIMIT:
            size += 1
        elif __debug__:
            pass
        else:
            del size
        for item in items:
            if item:
                continue
            while True:
                break
        else:
            ...
        with open(os.devnull) as file:
            yield file
        try:
            floor(rate); floor(first)
        except ValueError as error:
            raise
        except KeyError:
            return None
        else:
            name: str
        finally:
            file.close()
        match options:
            case {"key": value} if value:
                return lambda: (yield)
            case _:
                pass

        class Local:
            async def inner(self):
                nonlocal rate
                rate = await other()
