"""The local web app in which people accept and reject matches."""
