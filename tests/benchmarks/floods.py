"""The facts and the secret scan must take linear time, even on text made to slow their patterns."""

import sys
import time

from cartex.core.review.facts.text import text_facts
from cartex.core.review.secrets.rules import secrets_in

UNITS = (
    *("a/", "a=b ", "sudo -x ", "curl ", "curl$", "curl |", "iex ", "exec(", "base64 -d "),
    *("eyJ", "token=", "://a:", "--token "),
    *(
        "a=$(curl $a)\n",
        "curl -o a.sh a.b/\nsh a.sh\n",
        "x = fetch(x)\n",
        "git clone a ",
        "npx -a ",
    ),
    *(
        "pip install a ",
        "ssh -a ",
        "://a@",
        "://a.b/ ",
        "\\\n",
        "\u200b ",
        "api_key ",
        "password:\n",
    ),
    *('["npx",', "buffer.from(", "urlretrieve(", "mysql ", "import ", " ", "a", "\n"),
)


def seconds(unit):
    text, start = "(curl " + unit * (1_000_000 // len(unit)), time.process_time()
    list(text_facts("x", text))
    list(secrets_in(text))
    return time.process_time() - start


if __name__ == "__main__":
    worst, unit = max((seconds(unit), unit) for unit in UNITS)
    print(f"the slowest of {len(UNITS)} floods of 1 MB: {worst:.1f} s, of {unit!r} (at most 10)")
    sys.exit(worst > 10)
