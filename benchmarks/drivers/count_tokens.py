"""Counts the tokens of each text in a JSON list."""

import json
import sys

from tokenizers import Tokenizer

tokenizer = Tokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
print(json.dumps([len(tokenizer.encode(text).ids) for text in json.load(sys.stdin)]))
