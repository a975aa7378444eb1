"""The commands of `sphinxtrain`. Each module is loaded only when its command is used."""
