"""A word in each script that search stems, with the stem that released indexes hold for it."""

STEMS = {
    "migrations": "migrat",
    "κειμενα": "κειμεν",
    "миграции": "миграц",
    "փաստաթղթերի": "փաստաթղթ",
    "الكتابات": "كتاب",
    "किताबें": "किताब",
    "புத்தகங்கள்": "புத்தகம்",
}
