"""A clean little shop, and a messy one, for the query checks."""
# ruff: noqa: E501

import random

_rng = random.Random(4)
_PRICES = {f"P{number}": _rng.randrange(150, 25000) / 100 for number in range(1, 13)}


def _table(header, rows):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def _order(number):
    day = f"{_rng.choice([2024, 2025])}-{_rng.randint(1, 12):02}-{_rng.randint(1, 28):02}"
    return [
        number, _rng.randint(1, 36), _rng.choice(list(_PRICES)), day, f"{day} {_rng.randrange(24):02}:15:00", day[:4],
        _rng.choice(["web", "store", "partner"]), _rng.randint(1, 14), f"{_rng.uniform(1, 1500):.2f}",
        _rng.choice(["", "0.1", "0.25"]), _rng.choice(["yes", "no"]),
    ]  # fmt: skip


CLEAN = {
    "orders": _table(
        "order_id,customer_id,sku,order_date,placed_at,year,channel,quantity,revenue,discount,paid",
        map(_order, range(1, 301)),
    ),
    "customers": _table(
        "id,name,region,zip,email",
        ([n, f"Firm {n}", "NSEW"[n % 4] + "-zone", f"{n * 977:05}", f"firm{n}@example.com"] for n in range(1, 41)),
    ),
    "products": _table(
        "sku,category,price",
        ([sku, ["Tools", "Toys", "Garden"][len(sku) + int(price) % 2 - 2], price] for sku, price in _PRICES.items()),
    ),
    "targets": _table(
        "year,channel,target",
        ([year, channel, 40000] for year in (2024, 2025) for channel in ("web", "store", "partner")),
    ),
}

MESSY = {
    "towns": "town,population,area,founded,kind\nAby,900,1.5,03/04/1990,Village\nBox,25000,20,25/12/1985,town\n"
    "Cam,120000,7,01/01/2001,Town \nDun,80,0.5,13/06/1999,Village\n",
    "bills": 'id,amount,fee,due,note\n1,"1,200.50",5,01/02/2025,ok\n2,$30.00,pending,03/04/2025,\n3,7,10,05/06/2025,ok\n'
    "4,2.5,15,07/08/2025,late\n",
    "events": "id,at\n1,2025-01-31 10:00:00\n2,2025-01-15 09:00:00\n3,2025-02-01 00:30:00\n",
    "sales": "sale_id,client,code,city,total\n1,ann@example.com,007,ÅS,10\n2,BOB@example.com ,8,Oslo,20\n"
    "3,cy@example.com,9,Oslo,40\n4,ann@example.com,007,Oslo,80\n",
    "clients": "email,number,home,tier\nann@example.com,7,ås,gold\nbob@example.com,8,Oslo,gold\ncy@example.com,9,Bø,iron\n",
    "tiers": "email,tier,since\nann@example.com,gold,2024-01-01\nann@example.com,gold,2025-01-01\n"
    "cy@example.com,gold,2025-01-01\n",
    "odd": 'id,eu,share,paid\n1,"1.200,50",50%,true\n2,"30,25",5%,false\n3,"2,25",75%,true\n',
    "wallet": "item,cost\na,$5.50\nb,€7.25\nc,$1.25\n",
}
# SQL on the messy shop.
POPULATION, FOUNDED = "TRY_INTEGER(population)", "TRY_DATE(founded, '%d/%m/%Y')"
AMOUNT = "TRY_REAL(amount, '1,234.56')"
GOLD = "SELECT SUM(total) FROM sales s JOIN tiers t ON s.client = t.email"
