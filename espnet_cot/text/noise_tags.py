"""Tags such as [laughter]. Whisper's normaliser drops whatever is in brackets; other words there should count."""

import re

NOISES = (
    r"applause|audio|background|beep(?:s|ing)?|blank|breath(?:s|ing)?|chuckles?|clears|cough(?:s|ing)?|crosstalk"
    r"|inaudible|laugh(?:s|ing|ter)?|music|noise|pause|playing|sighs?|sil(?:ence)?|sneezes?|spoken|static|throat"
    r"|unintelligible|unk|upbeat|vocali[sz]ed"
)
NOISE_TAG = re.compile(rf"[<\[(] ?(?:(?:{NOISES})[ _-]?){{1,3}}/?[>\])]", re.IGNORECASE)
