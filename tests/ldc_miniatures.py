"""Invented calls in the layouts of the LDC discs. Side A speaks from 1 to 3 s and side B from 4 to 6 s."""

import zlib

from tests.invented import put, two_sides

AUDIO = two_sides([(0, 1, 3), (1, 4, 6)], 8)


def audio_of(call):
    """A little louder or softer in each, so that none is a copy of another."""
    return AUDIO * (1 + zlib.crc32(call.encode()) % 1000 / 5000)


def write_switchboard(root, case=str.lower, audio="swb1_d1/data", speakers="conv.tab", words=True, calls=("2001",)):
    for call in calls:
        put(root / case(f"{audio}/sw0{call}.sph"), audio_of(call))
        stem, name = f"swb_ms98_transcriptions/{call[:2]}/{call}/sw{call}", f"sw{call}"
        beans = "beans_1" if call == "2001" else f"beans{call}"  # or it would be a copy of that call
        texts = {
            "A-ms98-a-trans": f"{name}A-ms98-a-0001 0.000000 0.500000 [silence]\n"
            f"{name}A-ms98-a-0002\t0.500000\t3.500000\t[noise] we grow ab[solute]- [laughter-green] {beans} here\n",
            "B-ms98-a-trans": f"{name}B-ms98-a-0001  3.500000 6.500000 <b_aside> hush <e_aside> so do {{gardeny}} WE\n",
        }
        if words:
            texts["A-ms98-a-word"] = "".join(
                f"{name}A-ms98-a-0002 {line}\n"
                for line in ("0.5 1.0 [noise]", "1.0 1.5 we", "2.5 3.0 here", "3.0 3.5 [silence]")
            )
            texts["B-ms98-a-word"] = f"{name}B-ms98-a-0001 4.0 4.5 hush\n{name}B-ms98-a-0001 5.5 6.0 we\n"
        for suffix, text in texts.items():
            put(root / case(f"{stem}{suffix}.text"), text)
    if speakers:
        put(root / case(f"docs/{speakers}"), "".join(f'{call}, "Y", 1020, 1044, 303, 910304\n' for call in calls))


def write_fisher(root, case=str.lower, audio="fe_03_p1_sph1/audio", text="fe_03_p1_tran/", calls=("00001",)):
    for call in calls:
        put(root / case(f"{audio}/000/fe_03_{call}.sph"), audio_of(call))
        lines = "# fe_03.sph\n# Transcribed\n\n"
        lines += "1.00 3.00 A: [laugh] the f._d._a. (( said so )) an- *today?\n\n3.10 3.90 B:\n"
        lines += "3.20 3.80 A: (( )) [[skip]]\n4.00 6.00 B: he said <german (( ja wohl )) > twice\n"
        put(root / case(f"{text}data/trans/000/fe_03_{call}.txt"), lines)
        put(root / case(f"{text}data/bbn_orig/000/originals/fe_03_{call}.txt"), "another format")
    rows = "".join(f"{call},20021210_20:30:15,ENG34,good,good,2602,m.a,2152,f.a\n" for call in calls)
    put(
        root / case(f"{text}doc/fe_03_p1_calldata.tbl"),
        f"CALL_ID,DATE_TIME,TOPICID,SIG_GRADE,CNV_GRADE,APIN,ASX.DL,BPIN,BSX.DL\n{rows}",
    )


def write_eval2000(root, case=str.lower, audio="hub5e_00/", text="2000_hub5_eng_eval_tr/", channels="AB"):
    lines = [';; LABEL "O" "Overall" ""']
    for call in ("en_4156", "sw_4390"):
        put(root / case(f"{audio}english/{call}.sph"), audio_of(call))
        lines += [
            f"{call} {channels[0]} inter_segment_gap 0 1.00 <O,en,F,en-F>",
            f"{call} {channels[0]} {call}_A 1.00 3.00 <O,en,F,en-F>  "
            f"(%HESITATION) WE (JU-) JUST (DO) (%HESITATION) {{ OKAY / OK }} {{ @ / A }}",
            f"{call} {channels[1]} {call}_B 4.00 6.00 <O,en,F,en-F> THAT IS GOOD TO HEAR",
            f"{call} {channels[1]} {call}_B 6.00 999999 <O,en,F,en-F> IGNORE_TIME_SEGMENT_IN_SCORING",
        ]
    put(root / case(f"{text}reference/hub5e00.english.000405.stm"), "\n".join(lines))
