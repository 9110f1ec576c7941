"""A local model writes while recall streams. When a memory arrives it pauses, adds the memory, and goes on.

    pip install ./client-py ./client-py/daemon torch transformers
    python client-py/examples/local_model.py

The request names nothing that is remembered. It is the model's own words that bring a memory up.
"""

import argparse
import tempfile
from collections.abc import Iterator

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from recalld import Client, Push, Withdrawal

MEMORIES = [
    "I am allergic to peanuts.",
    "I never drink coffee.",
    "I am afraid of dogs.",
    "I ride my bicycle everywhere.",
]


class Writer:
    """Writes a reply greedily, and can take it up again under a new prompt."""

    def __init__(self, model: str, request: str, opening: str, most_tokens: int) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        self.model = AutoModelForCausalLM.from_pretrained(model)
        self.request, self.most_tokens = request, most_tokens
        self.reply: list[int] = self.tokenizer.encode(opening, add_special_tokens=False)
        self.shown = 0

    def tokens(self, context: str) -> Iterator[str]:
        system = f"You are a helpful assistant.\n{context}".strip()
        turns = [{"role": "system", "content": system}, {"role": "user", "content": self.request}]
        prompt = self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        unread, cache = self.tokenizer.encode(prompt, add_special_tokens=False) + self.reply, None
        while len(self.reply) < self.most_tokens:
            with torch.inference_mode():
                step = self.model(torch.tensor([unread]), past_key_values=cache, use_cache=True)
            unread, cache = [int(step.logits[0, -1].argmax())], step.past_key_values
            if unread == [self.tokenizer.eos_token_id]:
                return
            self.reply += unread
            # A character can span two tokens.
            text = self.tokenizer.decode(self.reply).rstrip("\ufffd")
            fresh, self.shown = text[self.shown :], len(text)
            yield fresh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("request", nargs="?", default="Plan a simple afternoon for me.")
    parser.add_argument("--opening", default="Start with a snack of", help="the first words of the reply")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=80)
    args = parser.parse_args()

    writer = Writer(args.model, args.request, args.opening, args.tokens)
    with tempfile.TemporaryDirectory() as folder, Client.local(folder) as memory:
        memory.ingest(memories=MEMORIES, user_id="ana")
        known: dict[str, str] = {}
        with memory.recall_stream(user_id="ana") as stream:
            while True:
                for entry in stream.wrap(writer.tokens("\n".join(known.values()))):
                    if isinstance(entry, str):
                        print(entry, end="", flush=True)
                        continue
                    if isinstance(entry, Push):
                        known[entry.hit.id] = entry.context
                        print(f" [recalled: {entry.hit.content}]", end="", flush=True)
                    elif isinstance(entry, Withdrawal):
                        known.pop(entry.id, None)
                    # Once the reply is complete there is nothing to take up again.
                    if not stream.is_finished:
                        break
                else:
                    return print()


if __name__ == "__main__":
    main()
