<enumsConfig><enum name="size"><value>small</value><value>medium</value><value>large</value></enum></enumsConfig>
