"""The roles that the generator gives the shipped functions."""

import functools

from cuda_bindgen import apis
from cuda_bindgen.reading import read_api
from cuda_bindgen.render.checked import plans
from cuda_bindgen.shipped import SHIPPED as PINS
from cuda_bindgen.sources import locate

APIS = [api.name for api in apis.APIS]


def located(pin, api):
    return locate(PINS[pin], [])[APIS.index(api)]


@functools.cache
def shipped_plans(pin, api):
    found = located(pin, api)
    bindings = read_api(found.api, found.path, found.folders, quick=True)
    return bindings.header, {plan.function.name: plan for plan in plans(bindings)}
