extends: conf/corpus_swbd.yaml
