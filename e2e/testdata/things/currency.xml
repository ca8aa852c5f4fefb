<currencyConfig version="1.0"><rates><rate from="USD" to="EUR" rate="0.8"/></rates></currencyConfig>
