"""`espnet-cot demo`: a conversation in the browser, as a client of the server. It needs the extra [demo]."""
