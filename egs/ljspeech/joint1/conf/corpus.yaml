corpus: {kind: ljspeech, source: $LJSPEECH, texts: [normalized_text]}

utterances: {text: normalized_text}  # with its numbers in words

split: {by: recording, dev_share: 0.02, test_share: 0.02}
