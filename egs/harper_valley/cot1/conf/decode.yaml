extends: conf/decode_paper.yaml
