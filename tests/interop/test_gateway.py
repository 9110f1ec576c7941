"""The official OpenAI and Anthropic SDKs, with only their base URL changed."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request

import anthropic
import openai
import pytest
from llm_upstream import KEY, REPLY, provider

FACT, QUESTION = "I am allergic to peanuts.", "What am I allergic to?"
PATIENT = ("--context-timeout-ms", "600000")
# LiteLLM pins packages that others need newer, so it gets a virtual environment of its own.
LITELLM = os.environ.get("RECALLD_TEST_LITELLM") or shutil.which("litellm")


def openai_client(daemon, key=KEY):
    return openai.OpenAI(base_url=f"http://{daemon.address}/v1", api_key=key, max_retries=0)


def chat(daemon, user, messages, stream, key=KEY):
    answer = openai_client(daemon, key).chat.completions.create(
        model="gpt", messages=messages, user=user, stream=stream
    )
    if stream:
        return "".join(choice.delta.content or "" for chunk in answer for choice in chunk.choices)
    return answer.choices[0].message.content


def responses(daemon, user, messages, stream, key=KEY):
    api, request = openai_client(daemon, key).responses, {"model": "gpt", "input": messages, "safety_identifier": user}
    if stream:
        with api.stream(**request) as events:
            return events.get_final_response().output_text
    return api.create(**request).output_text


def claude(daemon, user, messages, stream, key=KEY):
    api = anthropic.Anthropic(base_url=f"http://{daemon.address}", api_key=key, max_retries=0).messages
    request = {"model": "claude", "max_tokens": 64, "messages": messages, "metadata": {"user_id": user}}
    if stream:
        with api.stream(**request) as events:
            return events.get_final_text()
    return api.create(**request).content[0].text


every_api = pytest.mark.parametrize("ask", [chat, responses, claude])
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture(scope="module")
def upstream():
    with provider() as server:
        yield server


@pytest.fixture(scope="module")
def gateway(start_daemon, upstream):
    return start_daemon("--upstream", upstream.url, *PATIENT)


@pytest.fixture(scope="module")
def gateway_to_litellm(start_daemon, upstream, tmp_path_factory):
    if not LITELLM:
        pytest.skip("install litellm[proxy], and name its `litellm` program in RECALLD_TEST_LITELLM")
    folder = tmp_path_factory.mktemp("litellm")
    models = [("gpt", "openai/gpt-4o", f"{upstream.url}/v1"), ("claude", "anthropic/claude-sonnet-4-5", upstream.url)]
    models = [
        {"model_name": name, "litellm_params": {"model": model, "api_base": url, "api_key": KEY}}
        for name, model, url in models
    ]
    config = {"model_list": models, "general_settings": {"master_key": "sk-litellm-for-this-test"}}
    (folder / "config.yaml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    lists = ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"]
    env = os.environ | {f"LITELLM_LOCAL_{name}": "True" for name in lists}
    command = [LITELLM, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as proxy,
    ):
        try:
            while not is_listening(port):
                assert proxy.poll() is None, (folder / "log").read_text()
                time.sleep(0.1)
            yield start_daemon("--upstream", f"http://127.0.0.1:{port}/v1", *PATIENT)
        finally:
            proxy.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def stored(daemon, user):
    request = json.dumps({"scope": {"user_id": user}}).encode()
    with urllib.request.urlopen(f"http://{daemon.address}/v1/list_messages", request) as response:
        return json.load(response)["messages"]


def assert_remembers(ask, daemon, upstream, user, stream, key):
    def told(user, *turns):
        messages = [{"role": ("user", "assistant")[n % 2], "content": turn} for n, turn in enumerate(turns)]
        assert ask(daemon, user, messages, stream, key) == REPLY
        return json.dumps(upstream.requests[-1][1])

    assert "past_memory" not in told(user, FACT)
    assert told(user, FACT, REPLY, "Is my allergy common?").count(FACT) == 1
    assert FACT in told(user, QUESTION).partition("<past_memory>")[2]

    first = [message for message in stored(daemon, user) if message["content"] != QUESTION][:4]
    assert [message["content"] for message in first] == [FACT, REPLY, "Is my allergy common?", REPLY]
    assert len({message["session_id"] for message in first}) == 1
    assert FACT not in told(f"not-{user}", QUESTION)


@every_api
@streamed_or_not
def test_a_second_conversation_is_told_what_the_first_said(gateway, upstream, user, ask, stream):
    assert_remembers(ask, gateway, upstream, user, stream, KEY)


@every_api
@streamed_or_not
def test_it_remembers_through_litellm_too(gateway_to_litellm, upstream, user, ask, stream):
    assert_remembers(ask, gateway_to_litellm, upstream, user, stream, "sk-litellm-for-this-test")


def test_headers_name_the_user_and_stay_behind(gateway, upstream, user):
    client = openai_client(gateway).with_options(default_headers={"x-recalld-user": user, "x-recalld-session": "s1"})
    first = client.responses.create(model="gpt", input=FACT, user="somebody-else")
    client.responses.create(model="gpt", input=QUESTION, previous_response_id=first.id)
    headers, request = upstream.requests[-1]
    assert request == {"model": "gpt", "input": QUESTION, "previous_response_id": first.id}
    assert not [name for name in headers if name.lower().startswith("x-recalld")]
    assert stored(gateway, user)[0]["session_id"] == "s1"
    assert [model.id for model in client.models.list()] == ["m"]


@every_api
def test_the_providers_refusal_reaches_the_sdk(gateway, user, ask):
    with pytest.raises((openai.AuthenticationError, anthropic.AuthenticationError), match="Who?"):
        ask(gateway, user, [{"role": "user", "content": FACT}], stream=True, key="sk-wrong")


def test_an_unreachable_upstream_is_an_error_that_each_sdk_reads(start_daemon, user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        daemon = start_daemon("--upstream", f"http://127.0.0.1:{closed.getsockname()[1]}")
        for ask in (chat, responses, claude):
            with pytest.raises((openai.InternalServerError, anthropic.InternalServerError)) as refusal:
                ask(daemon, user, [{"role": "user", "content": FACT}], stream=False)
            assert (refusal.value.status_code, refusal.value.type) == (502, "api_error")
