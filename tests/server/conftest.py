import pytest

import espnet_cot
from espnet_cot.server.loading import engine_for
from tests.serving import client_of, serving


@pytest.fixture(scope="session")
def small_model(talker):
    return espnet_cot.load(talker, settings=["decode.max_text_pieces=16", "decode.max_speech_seconds=0.32"])


@pytest.fixture(scope="module")
def engine(small_model):
    return engine_for(small_model, [], {})


@pytest.fixture(scope="module")
def url(engine):
    with serving(engine) as url:
        yield url


@pytest.fixture(scope="module")
def client(url):
    return client_of(url)
