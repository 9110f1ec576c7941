"""The daemon's requests to an LLM, against what the providers' own SDKs send for the same arguments."""

import json

import anthropic
import openai
import pytest
from llm_upstream import KEY, provider
from recalld import Client, v1


def ask_openai(url, request):
    openai.OpenAI(base_url=url, api_key=KEY).chat.completions.create(**request)
    return request["response_format"]["json_schema"]["schema"]


def ask_anthropic(url, request):
    anthropic.Anthropic(base_url=url, api_key=KEY).messages.create(**request)
    return request["output_config"]["format"]["schema"]


@pytest.mark.parametrize(("api", "base", "ask"), [("openai", "/v1", ask_openai), ("anthropic", "", ask_anthropic)])
def test_the_sdk_sends_the_same_request(start_daemon, user, api, base, ask):
    with provider() as server:
        flags = ["--llm-api", api, "--llm-url", server.url + base, "--llm-model", "m"]
        memory = Client(start_daemon(*flags, env={"RECALLD_LLM_KEY": KEY}).address)
        assert memory.ingest([{"role": "user", "content": "I keep bees."}], user_id=user, background=True).deferred
        pending = memory.refine(user_id=user, wait_ms=120_000).pending
        headers, request = server.requests[0]
        schema = ask(server.url + base, request)
        sdk_headers, sdk_request = server.requests[-1]

    assert request == sdk_request
    for name in ["authorization", "x-api-key", "anthropic-version", "anthropic-beta", "content-type"]:
        assert headers[name] == sdk_headers[name]
    # The SDK moves what the API does not support into a description.
    assert "description" not in json.dumps(anthropic.transform_schema(schema))
    # The provider answers in prose.
    assert pending.done and pending.llm == v1.LLM_STATE_ON and "schema" in pending.failures[0].reason
    assert [kept.content for kept in memory.list(user_id=user)] == ["I keep bees."]
