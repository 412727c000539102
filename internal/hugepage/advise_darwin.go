package hugepage

func advise([]byte) {}
