"""The forms of English words that a stemmer cannot join: one asks what we did *choose*, and wrote what we *chose*."""

_FORMS = """
    begin began begun, bind bound, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, deal dealt, draw drew drawn, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forbid forbade forbidden,
    forget forgot forgotten, freeze froze frozen, give gave given, go went gone, grow grew grown, hang hung,
    hear heard, hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, leave left, lose lost,
    make made, mean meant, meet met, override overrode overridden, overwrite overwrote overwritten, pay paid,
    person people, rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen,
    sell sold, send sent, show shown, sing sang sung, sleep slept, speak spoke spoken, spend spent, stick stuck,
    swim swam, take took taken, teach taught, tell told, think thought, throw threw thrown, understand understood,
    undo undid undone, wake woke woken, wear wore worn, win won, withdraw withdrew withdrawn, write wrote written
"""
_BY_WORD = {word: forms.split() for forms in _FORMS.split(",") for word in forms.split()}


def other_forms(word: str) -> list[str]:
    return [form for form in _BY_WORD.get(word.lower(), ()) if form != word.lower()]
