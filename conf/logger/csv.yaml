# CSV logs are always written, to logs/ in the run folder.
{}
