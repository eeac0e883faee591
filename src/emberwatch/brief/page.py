"""The words of `brief.html`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from emberwatch.brief.maps import maps_of
from emberwatch.brief.resolution import person_m
from emberwatch.brief.site import FARTHEST_SEEN_M
from emberwatch.brief.situation import AROUND_M, Situation
from emberwatch.brief.spread import HALF_ANGLE_DEG, why_no_rate
from emberwatch.brief.summary import none_detected, summary_of
from emberwatch.brief.survey import Survey
from emberwatch.brief.things import Thing
from emberwatch.brief.units import metres
from emberwatch.core.labels import FIRE
from emberwatch.core.text import counted
from emberwatch.geo.compass import compass_point
from emberwatch.models.model import Model
from emberwatch.report.pages import render_page

_PICTURES = 100


def page_of(survey: Survey, situations: Sequence[Situation], model: Model) -> bytes:
    """The whole page."""
    return render_page(
        "brief.html",
        summary=summary_of(survey, model),
        has_fire=any(one.fires for one in situations) or any(FIRE in result.labels for result, _ in survey.unplaced),
        unjudged=Counter((result.source, result.cannot_see) for result in survey.results if result.cannot_see),
        sites=[_site(situation, survey) for situation in sorted(situations, key=lambda one: not one.fires)],
        survey=survey,
        model=model,
        pictures=_PICTURES,
    )


def _site(situation: Situation, survey: Survey) -> dict[str, Any]:
    site, times = situation.site, situation.site.times

    def entry(thing: Thing, reasons: Sequence[str] = ()) -> dict[str, Any]:
        place, (longitude, latitude) = thing.place, site.projection.to_degrees(thing.place.xy)
        where = f"{latitude:.5f}, {longitude:.5f}"
        if place.radius_m is not None:
            where += f" ± {metres(max(place.radius_m, 1))}"
            where += f", about {metres(2 * place.extent_m)} across" * (place.extent_m > max(place.radius_m, 3))
        else:
            where = ("Seen" if place.bearing_deg is None else f"Bearing {place.bearing_deg:.0f}°") + f" from {where}"
        return {"thing": thing, "where": where, "reasons": [*reasons, *filter(None, [place.note])]}

    def slope(fire: Thing) -> list[str]:
        found = site.terrain.slope_at(fire.place.xy) if fire.place.placement == "ground" else None
        return [f"The ground slopes by {found[0]:.0f}°, facing {compass_point(found[1])}."] if found else []

    flown = " to ".join(dict.fromkeys(f"{time:%Y-%m-%d %H:%M}" for time in times[:1] + times[-1:]))
    return {
        "title": f"{site.projection.latitude:.4f}, {site.projection.longitude:.4f}",
        "flown": f"Flown {flown}, by the camera's clock." if flown else "The flight's time is not recorded.",
        "scanned": len(site.photos),
        "none_detected": _none_detected(situation, survey),
        "maps": maps_of(situation),
        "fires": [entry(fire, slope(fire)) for fire in situation.fires],
        "threats": [entry(one.thing, one.reasons) for one in situation.threats],
        "others": [entry(thing) for thing in situation.others],
        "notes": {
            "Weather": _weather(situation),
            "Spread": _spread(situation),
            "What was not seen": _coverage(situation),
            "How things were placed": _placing(situation),
        },
    }


def _none_detected(situation: Situation, survey: Survey) -> str:
    """What stands in place of a site's empty list. It speaks only for the pictures that were judged there."""
    results = [photo.result for photo in situation.site.photos]
    sentence = f"{none_detected(results).capitalize()}."
    if all(result.cannot_see for result in results):
        sentence = "Unknown: no picture of this place was judged."
    if survey.unplaced:
        sentence += " That leaves out the pictures under “Not placed”."
    return sentence


def _weather(situation: Situation) -> list[str]:
    weather = situation.weather
    origin = weather.wind_from_deg
    values = {
        "wind speed": (weather.wind_kmh, "Wind {:.0f} km/h."),
        "wind direction": (origin, f"It comes from the {compass_point(origin or 0)} ({{:.0f}}°)."),
        "temperature": (weather.temperature_c, "{:.0f} °C."),
        "humidity": (weather.humidity_percent, "Humidity {:.0f}%."),
    }
    known = [text.format(value) for value, text in values.values() if value is not None]
    known += [f"Gusts {weather.gusts_kmh:.0f} km/h."] if weather.gusts_kmh is not None else []
    missing = [name for name, (value, _) in values.items() if value is None]
    index = (
        "The Fosberg index needs them."
        if weather.fosberg is None
        else f"Fosberg fire weather index: {weather.fosberg:.0f}."
    )
    return [" ".join(known), f"Missing: {', '.join(missing)}. " * bool(missing) + index, weather.note]


def _spread(situation: Situation) -> list[str]:
    if not situation.spread:
        return ["Spread is drawn only from a fire that has a place on the ground."]
    if reason := why_no_rate(situation.weather):
        heading = situation.weather.downwind_deg
        direction = "" if heading is None else f"The wind pushes the fire towards the {compass_point(heading)}."
        return [f"No arrival time is given, since {reason}. The rings show distance only.", direction]
    return [
        f"A rough estimate: up to {metres(situation.spread[0].reach_m)} in the hour after the flight.",
        "It takes 10% of the open wind (Cruz and Alexander, 2019), which is meant for dry forest and shrubland. "
        "Cured grass burns about twice as fast.",
        "Speed is doubled for each 10° uphill, up to 30°. That has not been validated together with the 10% rule."
        + " Without a terrain file, the ground is taken as level." * situation.site.terrain.is_level,
        f"The sector is {HALF_ANGLE_DEG}° to each side of the wind. It leaves out fuel, embers, gusts and "
        "changes of wind, so the fire can go outside it.",
    ]


def _coverage(situation: Situation) -> list[str]:
    photos = situation.site.photos
    where = f"within {AROUND_M} m of the " + ("fire" if situation.spread else "flight")
    where += ", or in its sector," * any(spread.is_sector for spread in situation.spread)
    share = min(situation.unseen_share, 0.99 if situation.seen.area else 1)
    notes = [
        f"{share:.0%} of the ground {where} is not known to be in any picture that was judged. "
        f"It is hatched on the map, as is all beyond {metres(FARTHEST_SEEN_M)} from the camera. "
        "What is under trees, roofs or smoke, or behind a ridge, was not seen either."
    ]
    if sizes := [(photo.smallest_m, person_m(photo.camera)) for photo in photos if photo.smallest_m]:
        smallest, needed = np.transpose(sizes)
        notes.append(
            f"The smallest person that could be found looks {np.median(smallest):.1f} m in size, at the centre of a "
            f"usual picture ({smallest.max():.1f} m in the worst). A standing adult looks {np.median(needed):.1f} m."
        )
    elif any(not photo.result.cannot_see for photo in photos):
        notes.append("The height is not recorded, so the smallest person that could be found is unknown.")
    counts = Counter(photo.result.cannot_see for photo in photos if photo.result.cannot_see)
    return notes + [f"Not counted as seen, {counted(count, 'picture')}: {reason}." for reason, count in counts.items()]


def _placing(situation: Situation) -> list[str]:
    site = situation.site
    limits = Counter(photo.camera.limit for photo in site.photos if photo.camera.limit)
    return [
        *list(dict.fromkeys(datum.how for datum in site.datums.values()))[:5],
        *(f"No place on the ground for {counted(count, 'picture')}: {limit}." for limit, count in limits.items()),
        "A circle is the likely error of a place. Sightings within each other's error are merged, so one entry may "
        "be a group of people or a row of buildings.",
    ]
