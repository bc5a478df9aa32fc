"""`espnet-cot demo`: a conversation in the browser. It needs the extra [demo]."""
