<log><entry id="1"><text>first</text></entry></log>
