extends: conf/joint/train_large.yaml
