"""Skills as people write them, by folder name: those that hosts load, and those that one skips."""

from support.made import skill_text

LOADABLE = {
    "plain": ("SKILL.md", skill_text("plain")),
    "天気": ("SKILL.md", skill_text("天気", "予報を調べる。")),
    "मौसम": ("SKILL.md", skill_text("मौसम")),
    "café": ("SKILL.md", skill_text("café")),
    "crlf": ("SKILL.md", skill_text("crlf").replace("\n", "\r\n")),
    "colon": ("SKILL.md", skill_text("colon", "Use when: asked")),
    "wordy": ("SKILL.md", skill_text("wordy", "Word " * 300)),
    "number": ("SKILL.md", skill_text("number", "12")),
    "bracket": ("SKILL.md", skill_text("bracket", "[beta] Does: it")),
    "at": ("SKILL.md", skill_text("at", "@foo does it")),
    "spaced": ("SKILL.md", skill_text("spaced").replace("---\n", "--- \n", 1)),
    "hint": ("SKILL.md", skill_text("hint", "Does it.\nargument-hint: [a] [b]")),
    "two-words": ("SKILL.md", skill_text("Two Words")),
}
FAULTY = {
    "lowercase": ("skill.md", skill_text("lowercase")),
    "marked": ("SKILL.md", "\ufeff" + skill_text("marked")),
    "wide": ("SKILL.md", skill_text("wide").encode("utf-16")),
    "bare": ("SKILL.md", "# Bare\n\nDo it.\n"),
    "late": ("SKILL.md", "\n" + skill_text("late")),
    "quoted": ("SKILL.md", skill_text("quoted", '"Foo" does it')),
    "multi": ("SKILL.md", skill_text("multi", "Use\n  when: asked")),
    "dots": ("SKILL.md", "---\nname: dots\ndescription: Does it.\n...\nDo it.\n"),
    "nameless": ("SKILL.md", "---\ndescription: Does it.\n---\nDo it.\n"),
    "undescribed": ("SKILL.md", "---\nname: undescribed\n---\nDo it.\n"),
    "capitals": ("SKILL.md", "---\nName: capitals\nDescription: Does it.\n---\nDo it.\n"),
    "listed": ("SKILL.md", skill_text("listed", "[one, two]")),
    "n" * 64: ("SKILL.md", skill_text("n" * 65)),
}
