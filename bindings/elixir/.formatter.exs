[inputs: ["{mix,.formatter}.exs", "{examples,lib,mix,test}/**/*.{ex,exs}"], line_length: 120]
