"""What each metric, system and failure is, in words for a reader from outside the project."""

import re
from collections.abc import Iterable

from espnet_cot.reporting.names import CODEC, VOCODER
from espnet_cot.reporting.results import Scored
from espnet_cot.reporting.tables import Table
from espnet_cot.scoring.kinds import kind_of

# By the start of a metric's name.
SUBJECTS = {
    "given_transcript": "the transcript that the system was handed",
    "asr": "the system's transcript of what it heard",
    "text": "the written reply",
    "speech": "the system's speech",
    "selected_speech": "the best of several tries at the speech",
}
# By its end.
MEASURES = {
    "wer": "Word error rate of {}",
    "cer": "Character error rate of {}",
    "rouge1": "Words that {} shares with the human reply",
    "rouge2": "Word pairs that {} shares with the human reply",
    "rougeL": "Words in the same order in {} and in the human reply",
    "meteor": "Agreement of {} with the human reply, synonyms included",
    "needed_word": "How often {} holds the word that a right reply needs",
    "accuracy": "How often {} has the right answer",
    "macro_f1": "How well each label is found in {}, with all labels counting alike",
    "perplexity": "How surprising a language model finds {}",
    "distinct1": "Variety of words in {}, over the whole set",
    "distinct2": "Variety of word pairs in {}, over the whole set",
    "dnsmos": "Sound quality of {}, as a model predicts it, from 1 to 5",
    "utmos": "Naturalness of {}, as a model predicts it, from 1 to 5",
    "speaker_similarity": "Likeness of {} to the voice that was asked for, up to 1",
    "emotion_similarity": "Likeness in emotion of {} to the human reply, up to 1",
    "emotion_rank": "Mean rank among the systems of {}, by likeness in emotion to the human reply",
    "unfinished_share": "How often {} stops before its text does",
}
WHOLE_NAMES = {
    "speech_wer": "How unclear the speech is: the share of its words that a recogniser, the judge, gets wrong",
    "empty_share": "How often the system wrote or said nothing",
    "cut_share": "How often a text had to be cut, as for repeating itself",
    "truncated_share": "How often an output reached its length limit",
    "failed_share": "How often a recording was missing or could not be used",
    "parameters": "Size of the model, in millions of parameters",
    "real_time_factor": "Seconds of computing for each second of speech",
}
# By the names in conf/systems.yaml and conf/joint.
SYSTEMS = {
    "cot": "The chain of thought: one model writes down what it heard, writes a reply, and then speaks it.",
    "base": "The model that training starts from, before it has seen the corpus.",
    "direct": "Speech in and speech out, with no text between.",
    "tuned_cascade": "Transcribing, replying and speaking as three steps, trained on the corpus. Each sees only the "
    "text before it.",
    "cascade": "A recogniser, a chat model and a voice in a row, none of them trained on the corpus.",
    "cascade_true_transcript": "That cascade, handed the true transcript.",
    "true_transcript": "The chain of thought, handed the true transcript.",
    "no_voice": "The chain of thought, with no sample of the voice to speak in.",
    "no_cleanup": "The chain of thought, with no repetition cut from its texts.",
    "no_stage_7": "The chain of thought, without pre-training on single tasks.",
    "asr_before": "The model as a recogniser, before it was trained on the chain.",
    "judge_selects": "The chain of thought, flattered: the judge picks the best try, and then scores it.",
    CODEC: "No competitor: the human reply through the speech codec, which shows the best that speech can score.",
    "joint": "One model that both transcribes and speaks.",
    "stt_only": "Trained only to transcribe.",
    "tts_only": "Trained only to speak.",
    "plain_joint": "Trained to transcribe and to speak, on speech with its text.",
    "stt_matched": "Trained to transcribe, and on text alone and speech alone.",
    "tts_matched": "Trained to speak, and on text alone and speech alone.",
    "unpaired": "Trained to transcribe and to speak, and on text alone and speech alone.",
    "two_modality": "As unpaired, and also trained to mend its own output, but run in one pass.",
    "refined": "The two_modality model, mending its own output in further passes.",
    "concatenated": "As refined, with text and speech side by side in its input, and not added.",
    VOCODER: "No competitor: the real recording through the vocoder, which shows the best that speech can score.",
}
# By what the message of the failure says.
FAILURES = {
    r"^(score\.\w+) names no model": r"no model was chosen for it; the setting \1 names one",
    r"^(\S+): not a model folder, nor": r"its model, \1, was not at hand and could not be downloaded",
    r"^WordNet": "its dictionary, WordNet, was not at hand and could not be downloaded",
    r"own audio cannot be read": "the corpus's own audio could not be read",
    r"": "its model could not be loaded",
}


def metric_meaning(metric: str) -> str:
    """Empty for a user's own metric."""
    if metric in WHOLE_NAMES:
        return WHOLE_NAMES[metric]
    for ending, sentence in MEASURES.items():
        if (part := metric.removesuffix(f"_{ending}")) != metric:
            return sentence.format(SUBJECTS.get(part, f"the system's {part}"))
    return ""


def direction(metric: str) -> str:
    return "higher is better" if kind_of(metric).higher_is_better else "lower is better"


def glossary(metrics: Iterable[str]) -> Table:
    return Table("Metrics", ["metric", "what it is", ""], [[m, metric_meaning(m), direction(m)] for m in metrics])


def system_meaning(system: Scored) -> str:
    about = system.about
    name = about.name or about.tag
    if system.supplied is not None:
        return "An outside system, whose replies were handed in as files."
    if corrupted := re.fullmatch(r"(\w+)_corrupt_(\d+)", name):
        return f"{corrupted[1]}, handed the true transcript with {corrupted[2]}% of its words made wrong."
    kind = f"A variant of {about.against}" if about.against else "A system of this experiment's own"
    return SYSTEMS.get(name, f"{kind}; its settings are under Method.")


def failure_meaning(message: str) -> str:
    """Why a metric was not computed."""
    return next(match.expand(words) for pattern, words in FAILURES.items() if (match := re.search(pattern, message)))
