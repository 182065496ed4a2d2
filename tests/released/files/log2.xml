<log><entry id="2"><text>second</text></entry></log>
