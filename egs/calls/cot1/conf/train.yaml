extends: conf/train_smollm2.yaml
