"""`espnet-cot serve`: a model behind OpenAI's formats. It needs the extra [demo].

Read in order: scheduler, decoding, engine, chat; then schema, completions, routes, guard.
"""
