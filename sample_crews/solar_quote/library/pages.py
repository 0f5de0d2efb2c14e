"""The library's pages, of some 8,000 tokens each. The figures are made up, and their tables are worked out here."""

import math
from datetime import date, timedelta
from itertools import product

DISTRICTS = {"BA4": 958, "BA20": 981, "BS24": 972, "BS39": 949, "DT2": 1024, "DT9": 990, "EX5": 1008, "EX16": 967}
DISTRICTS |= {"TA1": 986, "TA3": 990, "TA6": 979, "TA19": 994, "TA24": 953}
FACINGS = {"south": 1.0, "south-east": 0.96, "south-west": 0.95, "east": 0.83, "west": 0.82, "north": 0.62}
PITCHES = {5: 0.91, 15: 0.96, 25: 0.99, 35: 1.0, 45: 0.98}
REGIONS = ["Eastern", "East Midlands", "London", "Merseyside", "North East", "North Scotland", "North West"]
REGIONS += ["South East", "South Scotland", "South Wales", "South West", "Southern", "West Midlands", "Yorkshire"]
BANDS = ["under 25 MWh", "25 to 50 MWh", "50 to 100 MWh", "100 to 250 MWh", "250 to 500 MWh", "over 500 MWh"]


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def meter():
    rows = []
    for number in range(365):
        day = date(2025, 1, 1) + timedelta(number)
        winter, wobble = math.cos(2 * math.pi * (number - 15) / 365), number * 37 % 23 - 11
        daytime = round(286 + 34 * winter + 41 * (day.weekday() > 4) + wobble)
        night = round(118 + 46 * winter + wobble / 2)
        quality = "estimated from the week before" if 201 <= number <= 206 else "read by the meter, all 48 periods"
        rows.append([f"{day:%a %d %b %Y}", daytime, night, daytime + night, f"{daytime / 7.4:.1f}", quality])
    daytime, total = (sum(row[column] for row in rows) for column in (1, 3))
    return f"""# Readings of meter GC-2041 for 2025

The site used {total:,} kWh in the year, of which {daytime:,} kWh fell between 07:00 and 19:00. The supply is
three-phase, with an agreed capacity of 138 kVA. The meter was offline for six days in July, which are estimated.

Matched half-hour by half-hour against a south-facing array of 100 to 130 kWp, the site would use 55% of what it made.

## Daily readings

{table(["Day", "Daytime kWh", "Night kWh", "Total kWh", "Peak kW", "Quality"], rows)}
"""


def solar_yield():
    rows = []
    for district, facing, pitch in product(DISTRICTS, FACINGS, PITCHES):
        year = round(DISTRICTS[district] * FACINGS[facing] * PITCHES[pitch])
        seasons = [f"{round(year * share)} kWh" for share in (0.31, 0.39, 0.2, 0.1)]
        rows.append([district, facing, f"{pitch} degrees", f"{year} kWh", *seasons])
    return f"""# Solar yield by postcode district, South West

Each figure is what one kWp makes in an average year, after losses in the inverter and the cables. They assume no
shade. Panels lose about 0.4% of their output a year, which is not allowed for here.

## Yield for each kWp

{table(["District", "Facing", "Pitch", "Year", "Spring", "Summer", "Autumn", "Winter"], rows)}
"""


def tariffs():
    rows = []
    for (place, region), (size, band), years in product(enumerate(REGIONS), enumerate(BANDS), (1, 2, 3, 5)):
        rate = 27.0 + (place * 7 % 10) * 0.2 - size * 0.7 - (years - 1) * 0.3
        term = f"{years * 12} months fixed"
        rows.append([region, band, term, f"{rate:.1f}p a kWh", f"{rate * 0.72:.1f}p a kWh", f"{62 + size * 48}p a day"])
    return f"""# Business electricity tariffs: import and export

Rates leave out VAT and the climate levy. Import rates depend on the region, the yearly use and the term.

## Export

Export Plus pays 15.0p a kWh for systems of up to 150 kWp, fixed for five years. See the notes below the table.

## Import

{table(["Region", "Yearly use", "Term", "Day rate", "Night rate", "Standing charge"], rows)}

## Notes

1. Export Plus closed to new customers on 31 March 2025. New systems get Export Standard, which pays 4.1p a kWh.
2. Sites with an agreed capacity above 100 kVA also pay a capacity charge, which solar does not reduce.
"""


PAGES = {"meters/GC-2041": meter, "yield/south-west": solar_yield, "tariffs/business": tariffs}
