import pytest

from roomtone.demo.synthetic import generate_itinerary, synthesize_audio
from roomtone_device.features.framer import compute_frame


@pytest.fixture(scope="session")
def synthetic_day():
    """Return the visits and frames of a synthetic day."""
    visits = generate_itinerary(seed=1, hours=10)
    return visits, [
        compute_frame(minute, 60.0 * i) for i, minute in enumerate(synthesize_audio(visits, seed=1))
    ]
