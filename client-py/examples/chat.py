"""A chat agent that remembers across runs. Tell it something, quit, start it again, and ask.

    pip install ./client-py openai
    recalld serve &
    python client-py/examples/chat.py --model MODEL

It talks to any server of OpenAI's chat API: set OPENAI_API_KEY, and OPENAI_BASE_URL for another than OpenAI's own.
"""

import argparse
import contextlib
import getpass
import uuid

from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam

from recalld import Client


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--user", default=getpass.getuser())
    args = parser.parse_args()

    llm, session = OpenAI(), uuid.uuid4().hex
    history: list[ChatCompletionMessageParam] = []
    with Client() as memory, contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            if not (said := input("you> ").strip()):
                continue
            context = memory.get_context(said, user_id=args.user, session_id=session, omit_recent_turns=True).context
            # The context goes in the last turn, so that the provider's cache of the earlier ones still holds.
            prompt: ChatCompletionMessageParam = {"role": "user", "content": f"{context}\n\n{said}".lstrip()}
            reply = llm.chat.completions.create(model=args.model, messages=[*history, prompt]).choices[0].message
            print(f"agent> {reply.content}")
            turn: ChatCompletionMessageParam = {"role": "user", "content": said}
            memory.ingest([turn, reply], user_id=args.user, session_id=session)
            history += [turn, {"role": "assistant", "content": reply.content}]


if __name__ == "__main__":
    main()
