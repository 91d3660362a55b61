"""The toy model's tokens, commonest first. A token's id is its index."""

WORDS = """
the , of and . a to in is it that was for on with as he she they at by from but not or we you
this had are his her one all were when there can an which their said if do will each about how up
out them then many some so these would other into has more two like him see time could no make
than first been its who now people my made over did down only way find use may water long little
very after words called just where most know get through back much before go good new write our
used me man too any day same right look think also around another came come work three word must
because does part even place well such here take why things help put years different away again
off went old number great tell men say small every found still between name should home big give
air line set own under read last never us left end along while might next sound below saw
something thought both few those always looked show large often together asked house world going
want school important until form food keep children feet land side without boy once animals life
enough took sometimes four head above kind began almost live page got earth need far hand high
year mother light parts country father let night following picture being study second eyes soon
times story boys since white days ever paper hard near sentence better best across during today
others however sure means knew try told young miles sun ways thing whole hear example heard
several change answer room sea against top turned learn point city play toward five using himself
usually river winter garden stone quiet window bread cloud forest lamp bridge ; : ! ?
"""
VOCABULARY = [" " + word if word.isalpha() else word for word in WORDS.split()]
