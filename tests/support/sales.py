"""Seeded rows of a sales file, as many as are wanted."""

import datetime
import random
from collections.abc import Iterator

HEADER = "order_id,order_date,customer,product,channel,quantity,revenue\n"

_DAYS = [(datetime.date(2023, 1, 1) + datetime.timedelta(day)).isoformat() for day in range(1095)]
_CHANNELS = ("web", "web", "store", "partner", "phone")


def lines(rows: int, variant: str = "clean") -> Iterator[str]:
    """Of the revenues 0.4% are blank, 0.2% `N/A` and 0.2% invalid.

    The variants hold the same figures. In `cp1252` a tenth of the products have accents, and in `ragged`
    the rows with a blank revenue lack its delimiter too.
    """
    draw = random.Random(1).random
    products = [f"{'Café crème' if variant == 'cp1252' and n % 10 == 0 else 'Product line'} {n}" for n in range(200)]
    blank = "" if variant == "ragged" else ","
    yield HEADER
    for order in range(1, rows + 1):
        luck, amount = draw(), draw() * 2000
        revenue = (
            blank if luck < 0.004 else ",N/A" if luck < 0.006 else ",pending" if luck < 0.008 else f",{amount:.2f}"
        )
        yield (
            f"{order},{_DAYS[int(draw() * len(_DAYS))]},Customer {int(draw() * 50_000):05d},"
            f"{products[int(draw() * 200)]},{_CHANNELS[int(draw() * 5)]},{int(draw() * 20) + 1}{revenue}\n"
        )
