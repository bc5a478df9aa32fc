extends: conf/train_paper.yaml
