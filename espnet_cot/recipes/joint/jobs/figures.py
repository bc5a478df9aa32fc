"""The joint report's own figures: WER against the number of passes, and a few spectrograms."""

from espnet_cot.data.audio import read_wav
from espnet_cot.models.joint.mel import LogMel
from espnet_cot.recipes.joint.recipe import JointRecipe, choice
from espnet_cot.recipes.joint.stages.passes import FILE, read_choice
from espnet_cot.recipes.joint.stages.score import as_exchanges, real_clips
from espnet_cot.reporting import plots
from espnet_cot.reporting.results import Results

SHOWN_UTTERANCES = 3
SHOWN_SYSTEMS = 2


def passes(recipe: JointRecipe, results: Results) -> dict[str, bytes | None]:
    tags = [each.about.tag for each in results.scored if (recipe.path(choice(each.about.tag)) / FILE).is_file()]
    return {"Passes": plots.passes({tag: read_choice(recipe, tag) for tag in tags})}


def spectrograms(recipe: JointRecipe, results: Results) -> dict[str, bytes | None]:
    mel, set_name = recipe.settings.mel, results.scored[0].set_name
    systems = [each for each in results.scored if each.set_name == set_name and not each.about.is_floor]
    ids = [exchange.id for exchange in as_exchanges(recipe, set_name)]
    alike = (each for each in systems if [exchange["id"] for exchange in each.exchanges] == ids)
    speakers = [each for each in alike if each.exchanges[0]["audio"]][:SHOWN_SYSTEMS]
    exchanges, real, log_mel, rows = as_exchanges(recipe, set_name), real_clips(recipe, set_name), LogMel(mel), []
    for place in range(0, len(exchanges), -(-len(exchanges) // SHOWN_UTTERANCES)):
        made = {each.about.tag: recipe.root / each.exchanges[place]["audio"]["speech"] for each in speakers}
        files = {"the recording": real.get(exchanges[place].id), **made}
        if all(file and file.is_file() for file in files.values()):
            mels = {name: log_mel(read_wav(file, mel.rate)) for name, file in files.items() if file}
            rows.append((exchanges[place].turn.text, mels))
    return {"Spectrograms": plots.spectrograms(rows, mel.rate / mel.hop)}
