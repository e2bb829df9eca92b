"""The run lengths of CUSUM and Shiryaev-Roberts charts, from the operator of their ratios.

| Job | Files |
|---|---|
| What is asked of one chart, and what is known of it | chart |
| One chart with normal steps, and two that look both ways | normal, normal_loop, two_sided |
| One chart by finite elements | axis, grid, elements |
| One chart whose steps cluster, step by step | marching, movers, marching_loop |
| The method for one chart | alone |
| Any number of independent charts | independent, time_rule |
| Two coupled charts | pair |
| What the rules see | lengths |
| The tuned constants | tuning |
"""
